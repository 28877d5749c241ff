from hashlib import blake2b

from django.contrib.auth.models import User

from annotations.models import Study


def pseudonyms(study: Study) -> dict[str, str]:
    """Everybody's pseudonym in this study, by username.

    It derives from the account's number, so guessing names reveals nothing and renaming keeps it.
    """
    return {
        name: "person-" + blake2b(f"{study.shuffle_seed}:{pk}".encode(), digest_size=4).hexdigest()
        for pk, name in User.objects.values_list("pk", "username")
    }
