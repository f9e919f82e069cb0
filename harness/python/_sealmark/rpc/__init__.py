"""Remote calls between two processes, so that a test can use a student's objects as if they were its own.

A test on the teacher side runs this, where `lab` is a module on the student side:

    numbers = [3, 1, 2]
    lab.sort(numbers)
    assert numbers == [1, 2, 3]

Four messages cross. The two sides know each object by a number.

    teacher: get(object 3, "sort")      `lab` is a proxy for object 3, so reading an attribute is a request.
    student: return new object 9        A function stays with its owner. The teacher side makes a proxy for it.
    teacher: call(object 9, [3, 1, 2])  A list is copied. Both sides note their copy as object 2.
    student: return None                With it goes a change: object 2 holds [1, 2, 3].

The teacher side refills `numbers` before the call returns, so the assertion holds. Had the test passed a function, the
student side could have called it, by sending a request of its own in place of the last answer.

A value crosses in one of three ways:

    plain data                            as a copy, which is kept equal to the original    `synced_copies`
    a library's module, class, function   by name, because each side has its own            `names`
    anything else                         as a proxy, whose every use is a request          `proxies`

Start reading at `connection`. `verbs` lists the requests, and `messages` gives the format, which `outgoing` writes and
`incoming` reads. Both sides run this code, and each adds a `policy` of its own. The teacher side's trusts nothing.

The student's fork server imports this package, and all that it imports slows every unit. So nothing here imports
`typing`, `collections`, `enum`, `re` or `json` at run time. A test or a student may also replace any built-in, so each
module keeps the real ones by setting `__builtins__`.
"""
