"""Stages of pancreatic cancer: AJCC's 8th edition, and TNMor."""
