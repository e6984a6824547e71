"""Realtime calls with their audio over WebRTC."""
