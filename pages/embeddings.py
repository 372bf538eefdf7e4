from dr_core.dashboard.views import inspection

inspection.show()
