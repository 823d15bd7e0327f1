import unittest

from slug import slugify


class SlugTest(unittest.TestCase):
    def test_spaces(self):
        self.assertEqual(slugify("Hello  World"), "hello-world")

    def test_digits(self):
        self.assertEqual(slugify("Top 10"), "top-10")
