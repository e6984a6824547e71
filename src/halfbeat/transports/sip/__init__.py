"""Phone calls over SIP. aiosipua has the messages, dialogs, SDP and digests, and aiortc the RTP packets."""
