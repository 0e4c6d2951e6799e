"""Scanning a training corpus for the items' n-grams, piece by piece on Dask."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from functools import partial

import polars as pl

from nightbench.audits import ngrams
from nightbench.audits.corpus_formats import Piece, codec_of, format_of, read_texts
from nightbench.digests import code_digest, digest, sha256
from nightbench.errors import InputError, describe
from nightbench.inference.cluster.connection import Cluster
from nightbench.messages import say
from nightbench.requests.work import on_cluster
from nightbench.run.plan import Entry
from nightbench.run.state import Run
from nightbench.store import Stat, Store, UnavailableError, open_store
from nightbench.suite.audits import Corpus
from nightbench.suite.suite import Suite

PIECE_BYTES = 256 << 20


def check_corpus(suite: Suite, entries: Sequence[Entry]) -> None:
    if not suite.corpus:
        return
    if not any("overlap" in entry.audits for entry in entries):
        raise suite.error("`corpus` has no effect. Add `overlap` to `audits`, or remove it.")
    files(suite.corpus)


def files(corpus: Corpus) -> dict[str, Stat]:
    """Every file is read or refused, since one passed over would make its items look clean."""
    found: dict[str, Stat] = {}
    for path in corpus.path:
        found |= _files_at(path.rstrip("/"))
    for location in found:
        if not format_of(location):
            raise InputError(
                f"{location}: unknown format. A corpus is .txt, .jsonl or .parquet files; the "
                "first two may be .gz or .zst. Name the others in `path`, or move this one."
            )
    return found


def _files_at(path: str) -> dict[str, Stat]:
    """The file itself, or those in the folder that are not hidden."""
    inside = open_store(path).listing(deep=True)
    if inside:
        found = {f"{path}/{name}": stat for name, stat in inside.items() if not _is_hidden(name)}
    else:
        folder, _, name = path.rpartition("/")
        beside = open_store(folder or "/").listing()
        if name not in beside:
            raise InputError(f"{path}: there is no such file or folder. Correct `corpus`.")
        found = {path: beside[name]}
    if not any(stat.size for stat in found.values()):
        raise InputError(f"{path}: it holds no text. Fill it, or correct `corpus`.")
    return found


def _is_hidden(path: str) -> bool:
    return any(part.startswith((".", "_")) for part in path.split("/"))


def scan(run: Run, cluster: Cluster | None, wanted: pl.DataFrame) -> tuple[str, pl.DataFrame]:
    """The folder of results, and each `hash` that was found with a `file` that holds it."""
    store = run.store
    corpus = run.plan.suite.corpus
    assert corpus
    wanted = wanted.select("length", "hash").unique().sort("hash")
    folder = f"scans/{digest(sha256(wanted['hash'].to_numpy().tobytes()), code_digest())}"
    store.write_frame(f"{folder}/wanted.parquet", wanted)
    pieces = {f"{folder}/{digest(astuple(each))}.parquet": each for each in _pieces(corpus)}
    new = [path for path in pieces if store.cached_frame(path) is None]
    say(f"corpus: {len(new):,} of {len(pieces):,} pieces to scan")
    jobs = [partial(_scan, store, pieces[path], f"{folder}/wanted.parquet", path) for path in new]
    fault = next(filter(None, on_cluster(run, cluster, jobs)), None)
    if fault:
        raise InputError(fault)
    return folder, _hits(store, pieces)


def _hits(store: Store, pieces: Mapping[str, Piece]) -> pl.DataFrame:
    """`pieces` are by the path of their results."""
    found = pl.DataFrame(schema={"hash": pl.UInt64, "file": pl.String})
    for path, piece in pieces.items():
        more = store.read_frame(path).with_columns(file=pl.lit(piece.location))
        found = pl.concat([found, more]).unique("hash", keep="first")
    return found


def _pieces(corpus: Corpus) -> Iterator[Piece]:
    for location, stat in sorted(files(corpus).items()):
        piece = partial(Piece, location, stat.stamp, corpus.column)
        if codec_of(location):
            yield piece(0, None)
        else:
            yield from (piece(at, at + PIECE_BYTES) for at in range(0, stat.size, PIECE_BYTES))


def _scan(store: Store, piece: Piece, index: str, result: str, _cores: float) -> str | None:
    """Returns why it could not, if so."""
    import pyarrow as pa

    wanted = store.read_frame(index)
    found = pl.Series("hash", [], pl.UInt64)
    try:
        for texts in read_texts(piece):
            found = pl.concat([found, ngrams.matches(texts, wanted)]).unique()
    except UnavailableError:
        raise
    except (InputError, ValueError, OSError, pa.ArrowException) as error:
        return f"{piece.location}: {describe(error, 300)}"
    store.write_frame(result, found.to_frame())
    return None
