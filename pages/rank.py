from dr_core.dashboard.views import rank

rank.show()
