"""Understands any table with no training of its own: profile, link, tag, then read the act."""
