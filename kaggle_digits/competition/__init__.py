"""Competitions: Kaggle and the local practice competition, downloads, submissions and the ledger."""
