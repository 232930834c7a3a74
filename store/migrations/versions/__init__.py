"""One module a migration. One that has shipped is never edited."""
