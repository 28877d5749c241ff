from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from annotations.forms.accounts import TokenForm
from annotations.selectors.links import password_came_by_link, pending_password_reset
from annotations.services.accounts import save_password
from annotations.services.tokens import create_token, revoke_token
from annotations.views.access import signed_in
from annotations.views.submissions import SecretResponse


@never_cache
@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    form = PasswordChangeForm(signed_in(request), request.POST or None)
    if form.is_valid():
        user = form.save(commit=False)
        save_password(user)
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed, and other browsers are signed out.")
        return redirect("account")
    return _account_page(request, form, TokenForm())


@never_cache
@require_POST
def new_token(request: HttpRequest) -> HttpResponse:
    user, form = signed_in(request), TokenForm(request.POST)
    if not form.is_valid():
        return _account_page(request, PasswordChangeForm(user), form)
    name = form.cleaned_data["name"]
    context = {"name": name, "secret": create_token(user=user, name=name)}
    return SecretResponse(request, "accounts/token.html", context)


@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    revoke_token(user=signed_in(request), token_id=token_id)
    messages.success(request, "The token is revoked.")
    return redirect("account")


def _account_page(
    request: HttpRequest, password_form: PasswordChangeForm, token_form: TokenForm
) -> HttpResponse:
    user = signed_in(request)
    context = {
        "password_form": password_form,
        "token_form": token_form,
        "tokens": user.api_tokens.order_by("pk"),
        "pending_reset": pending_password_reset(user),
        "used_resets": user.used_resets.order_by("-pk"),
        "password_came_by_link": password_came_by_link(user),
    }
    return TemplateResponse(request, "accounts/account.html", context)
