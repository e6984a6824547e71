"""`halfbeat test`: the operator's own questions and conversations, put to the agent as calls."""
