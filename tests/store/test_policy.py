"""The manual's IAM policy, against the requests that a store really sends.

SeaweedFS names its permissions otherwise than AWS does, so it cannot enforce the policy itself.
"""

import json
import re
from fnmatch import fnmatchcase

import boto3
from botocore.client import BaseClient

from helpers import ROOT
from nightbench.store import open_store

LARGE = bytes(9 << 20)  # Written in parts, and read in ranges.
# The operations for which AWS wants an action of another name.
ACTIONS = {
    "HeadObject": "GetObject",
    "CreateMultipartUpload": "PutObject",
    "UploadPart": "PutObject",
    "CompleteMultipartUpload": "PutObject",
    "ListObjectsV2": "ListBucket",
    "ListMultipartUploads": "ListBucketMultipartUploads",
}


def documented_grants(url):
    """Pairs of an action and a pattern of resources, for the store at `url`."""
    blocks = re.findall(
        r"```json\n(.*?)```", (ROOT / "docs/guides/operations.md").read_text(), re.DOTALL
    )
    text = next(each for each in blocks if "Statement" in each)
    text = text.replace("BUCKET/store", url.removeprefix("s3://")).replace("BUCKET", "bucket")
    return [
        (action, resource)
        for statement in json.loads(text)["Statement"]
        for action in statement["Action"]
        for resource in statement["Resource"]
    ]


def recorded_requests(monkeypatch):
    """A set that gains the action and the resource of each request."""
    requests, send = set(), BaseClient._make_api_call

    def record(client, operation, arguments):
        path = "/".join(arguments[name] for name in ("Bucket", "Key") if name in arguments)
        requests.add((f"s3:{ACTIONS.get(operation, operation)}", f"arn:aws:s3:::{path}"))
        return send(client, operation, arguments)

    monkeypatch.setattr(BaseClient, "_make_api_call", record)
    return requests


def test_the_policy_grants_what_a_store_does_and_no_other_action(s3, monkeypatch):
    store, grants = open_store(s3), documented_grants(s3)
    key = f"{s3.removeprefix('s3://bucket/')}/half"
    boto3.Session().client("s3").create_multipart_upload(Bucket="bucket", Key=key)
    requests = recorded_requests(monkeypatch)

    store.check_writable()
    with store.lock("lock"):
        store.write("folder/large", LARGE)
    store.is_locked("lock")
    store.on_disk("folder")
    store.delete("folder/large")
    store.abort_uploads(name for name, _ in store.unfinished_uploads())

    refused = [
        (action, resource)
        for action, resource in requests
        if not any(action == own and fnmatchcase(resource, pattern) for own, pattern in grants)
    ]
    assert refused == []
    assert {action for action, _ in grants} == {action for action, _ in requests}
