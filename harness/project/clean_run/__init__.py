"""The unmutated suite: its outcomes, what each test reaches and touches, and the budgets that follow."""
