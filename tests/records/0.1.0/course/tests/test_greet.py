import unittest

import lab


class Greeting(unittest.TestCase):
    def test_name(self):
        self.assertEqual(lab.greet("Ada"), "Hello, Ada")

    @unittest.skip("not set this term")
    def test_title(self):
        self.assertEqual(lab.greet("Dr Ada"), "Good day, Dr Ada")
