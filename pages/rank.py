from dr_core.dashboard.views import compare

compare.show_ranking()
