"""The Streamlit app: the only code that imports Streamlit."""

PAGES = {
    "Compare": "app.py",
    "Recommend": "pages/recommend.py",
    "Inspect": "pages/embeddings.py",
    "Rank": "pages/rank.py",
    "Your scores": "pages/scores.py",
    "Learn": "pages/learn.py",
    "Lecture example": "pages/lecture.py",
}
