from annotations.admin import lists as lists
from annotations.admin import users as users
