"""The words that show each of CEBaB's four aspects. They were fixed on its training split."""

WORDS = {
    "food": """food meal dish menu steak dessert appetizer entree flavor portion pasta pizza sushi chicken
        fish salad soup seafood bread burger cuisine delicious tasty bland tasteless cooked overcooked taste
        tasted""",
    "service": """service server staff waiter waitress waitstaff host hostess manager bartender attentive
        inattentive friendly rude waited slow""",
    "ambiance": """ambiance ambience atmosphere decor setting view patio interior environment vibe room
        seating lighting romantic cozy""",
    "noise": "noise noisy loud quiet music hear conversation sound acoustics volume",
}
