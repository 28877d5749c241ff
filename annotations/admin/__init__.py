from annotations.admin import labels as labels
from annotations.admin import users as users
