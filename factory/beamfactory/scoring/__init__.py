"""Measuring image quality on simulated scenes and measured scans."""
