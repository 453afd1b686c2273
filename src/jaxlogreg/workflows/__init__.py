"""From users' files to models, predictions and tables of coefficients. Nothing here prints."""
