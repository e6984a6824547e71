"""The text models, behind one streaming method."""
