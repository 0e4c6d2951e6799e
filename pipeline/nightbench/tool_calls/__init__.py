"""Calls of tools: found in a reply, and matched with accepted ones as BFCL matches them."""
