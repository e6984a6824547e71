"""What users measure on their own documents, and the reports on it."""
