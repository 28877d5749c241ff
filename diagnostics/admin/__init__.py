from diagnostics.admin import judges as judges
from diagnostics.admin import runs as runs
from diagnostics.admin import study_pages as study_pages
