from django.db import transaction

from annotations.services.labels import undo_label


@transaction.atomic
def withdraw(access, case):
    """Undo every save of the label, or none."""
    while undo_label(access=access, case=case):
        pass
