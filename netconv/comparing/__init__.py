"""`compare`: one table of the models of a net, to choose the one to ship."""
