"""Runs requests on a loaded model. Needs only torch, numpy and transformers."""
