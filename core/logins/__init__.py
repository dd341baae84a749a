"""Influence from daily log-ins (Trusov, Bodapati and Bucklin, 2010)."""
