"""Invoices, messages and records, written from the model-written templates in `material/`."""
