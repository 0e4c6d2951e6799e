"""The pages of the reference that are made from declarations."""
