from annotations.urls import gold, imports, labelling, studies

urlpatterns = [
    *studies.urlpatterns,
    *imports.urlpatterns,
    *labelling.urlpatterns,
    *gold.urlpatterns,
]
