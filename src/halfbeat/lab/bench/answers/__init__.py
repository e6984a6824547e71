"""`bench answers`: whether a call's replies are right, by kind of question."""
