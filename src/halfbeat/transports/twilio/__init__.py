"""Phone calls through Twilio: its Media Streams, its TwiML and its REST API."""
