"""Callers' questions about documents, with what a right reply holds. NOTICE.md says where they are from."""
