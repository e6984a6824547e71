"""`bench call`: tools, telephones, interruptions and bad lines."""
