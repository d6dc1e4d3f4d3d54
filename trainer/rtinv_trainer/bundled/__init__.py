"""The recipe of the bundled model, which learns from ordinary speech."""
