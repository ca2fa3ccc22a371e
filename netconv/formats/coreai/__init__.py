"""Core AI, Apple's framework for OS 27 and later."""
