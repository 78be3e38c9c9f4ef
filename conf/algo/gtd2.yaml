name: gtd2
