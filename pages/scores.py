from dr_core.dashboard.views import scores

scores.show()
