from django.urls import include, path

from annotations.views import accounts, case_browser, links, settings, studies, team

in_study = [
    path("", studies.dashboard, name="study"),
    path("cases/", case_browser.cases, name="cases"),
    path("settings/", settings.settings, name="settings"),
    path("settings/sets/<int:set_id>/", settings.trace_set, name="trace-set"),
    path("team/", team.team, name="team"),
    path("team/<int:user_id>/", team.member, name="member"),
    path("team/<int:user_id>/reset-link/", team.reset_link, name="reset-link"),
    path("team/invitations/<int:invitation_id>/revoke/", team.revoke, name="revoke-invitation"),
]

urlpatterns = [
    path("", studies.home, name="home"),
    path("new-study/", studies.new_study, name="new-study"),
    path("studies/<slug:study>/", include(in_study)),
    path("accounts/me/", accounts.account, name="account"),
    path("accounts/me/tokens/", accounts.new_token, name="new-token"),
    path("accounts/me/tokens/<int:token_id>/revoke/", accounts.revoke, name="revoke-token"),
    path("accounts/invitation/<slug:secret>/", links.invitation, name="invitation"),
    path("accounts/reset/<slug:secret>/", links.password_reset, name="password-reset"),
]
