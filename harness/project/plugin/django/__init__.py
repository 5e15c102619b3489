"""What only a project with pytest-django needs. Django is imported once the tests have set it up."""
