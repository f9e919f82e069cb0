def read(path):
    degrees = {}
    for line in open(path).readlines()[1:]:
        day, value = line.split(",")
        degrees[int(day)] = float(value)
    return degrees


def summary(degrees):
    warmest = sorted(degrees, key=degrees.get)[-1]
    return "Warmest: day " + str(warmest) + "\nMean: " + str(sum(degrees.values()) / len(degrees)) + "\n"
