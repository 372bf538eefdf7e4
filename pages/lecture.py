from dr_core.dashboard.views import lecture

lecture.show()
