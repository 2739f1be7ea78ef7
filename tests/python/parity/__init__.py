"""Cases that run unchanged on us and on PaddlePaddle 2.6.2, and what Paddle gave for them."""
