answer = ""
while not answer.isdigit() or int(answer) < 1:
    answer = input("How high? ")
for step in range(1, int(answer) + 1):
    print("#" * step)
