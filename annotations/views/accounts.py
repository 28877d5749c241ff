"""The account page, and those behind links. Opening a link, as previews do, spends nothing."""

from axes.utils import reset as lift_lockout
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from annotations.forms.accounts import SignUpForm, TokenForm
from annotations.selectors import links
from annotations.selectors.team import blindness_warning
from annotations.selectors.visibility import Access
from annotations.services import accounts
from annotations.views.access import signed_in
from annotations.views.submissions import SecretResponse


@never_cache
@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    form = PasswordChangeForm(signed_in(request), request.POST or None)
    if form.is_valid():
        user = form.save(commit=False)
        accounts.save_password(user)
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed, and other browsers are signed out.")
        return redirect("account")
    return _account_page(request, password_form=form)


@never_cache
@require_POST
def new_token(request: HttpRequest) -> HttpResponse:
    user, form = signed_in(request), TokenForm(request.POST)
    if not form.is_valid():
        return _account_page(request, token_form=form)
    name = form.cleaned_data["name"]
    context = {"name": name, "secret": accounts.create_token(user=user, name=name)}
    return SecretResponse(request, "accounts/token.html", context)


@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    accounts.revoke_token(user=signed_in(request), token_id=token_id)
    messages.success(request, "The token is revoked.")
    return redirect("account")


def _account_page(request: HttpRequest, **sent: BaseForm) -> HttpResponse:
    user = signed_in(request)
    context = {
        "password_form": PasswordChangeForm(user),
        "token_form": TokenForm(),
        "tokens": user.api_tokens.order_by("pk"),
        "pending_reset": links.pending_password_reset(user=user),
        "used_resets": user.used_resets.order_by("-pk"),
        "password_came_by_link": user.used_resets.filter(password_replaced=False).exists(),
    }
    return TemplateResponse(request, "accounts/account.html", context | sent)


@login_not_required
@never_cache
@sensitive_post_parameters()
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    found, sent = links.find_invitation(secret), request.POST or None
    form: BaseForm | None = None
    if found.account:
        form = SetPasswordForm(found.account, sent)
    elif not request.user.is_authenticated:
        form = SignUpForm(sent)
    if request.method != "POST" or (form and not form.is_valid()):
        context = {"invitation": found, "form": form}
        return TemplateResponse(request, "accounts/invitation.html", context)
    if form is None:
        accounts.accept_invitation(secret=secret, user=signed_in(request))
    else:
        password = form.cleaned_data["new_password1" if found.account else "password1"]
        name = form.cleaned_data.get("username", "")
        _sign_in(request, accounts.sign_up(secret=secret, name=name, password=password))
    if warning := blindness_warning(Access(signed_in(request), found.study)):
        messages.warning(request, warning)
    return redirect(found.study)


@login_not_required
@never_cache
@sensitive_post_parameters()
def password_reset(request: HttpRequest, secret: str) -> HttpResponse:
    reset = links.find_password_reset(secret)
    form = SetPasswordForm(reset.user, request.POST or None)
    if not form.is_valid():
        context = {"form": form, "issued_by": reset.issued_by}
        return TemplateResponse(request, "accounts/password_reset.html", context)
    password = form.cleaned_data["new_password1"]
    _sign_in(request, accounts.reset_password(secret=secret, password=password))
    return redirect("home")


def _sign_in(request: HttpRequest, user: User) -> None:
    lift_lockout(username=user.username)
    login(request, user, "django.contrib.auth.backends.ModelBackend")
