"""Keypoints that people, or other trackers, have put on frames."""
