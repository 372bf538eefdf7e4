from dr_core.dashboard.views import learn

learn.show()
