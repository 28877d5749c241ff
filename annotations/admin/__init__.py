from annotations.admin import labels as labels
