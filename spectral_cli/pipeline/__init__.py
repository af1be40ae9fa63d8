"""Chains the stages, from any kind of input to a command's product. Every command comes here."""
