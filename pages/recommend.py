from dr_core.dashboard.views import recommend

recommend.show()
